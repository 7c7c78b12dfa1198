"""The pages of datasets, in a browser."""

from tests.support.data_apps import DataApps, days_ago


def test_the_flow_the_latest_instance_and_the_holes_are_shown_and_follow_the_data(page, gateway, tmp_path):
    apps = DataApps(gateway, tmp_path)
    apps.names["totals"] = hostile = f"<i>{apps.names['totals']}"
    apps.code.write_text(apps.code.read_text().replace(hostile[3:], hostile))
    for count in (6, 5, 3):
        (folder := apps.path("orders", days_ago(count))).mkdir(parents=True)
        for name in ("part", "_SUCCESS"):
            (folder / name).touch()
    apps.deploy("load", "mart", "report")
    page.goto("/apps")
    page.get_by_role("link", name="Datasets").click()

    flow = page.get_by_role("group", name=f"The flow of {apps.names['load']}")
    flow.wait_for()
    boxes = sorted(flow.locator(".node").all(), key=lambda node: node.bounding_box()["y"])
    in_order = [apps.names[each] for each in ("load", "orders", "mart", "totals", "report")]
    assert [box.get_attribute("data-node") for box in boxes] == in_order
    assert page.locator("main i").count() == 0
    card = page.get_by_role("region", name=apps.names["orders"])
    assert card.locator("dd").all_inner_texts() == [*in_order[0:3:2], str(days_ago(3)), str(days_ago(4))]
    assert card.locator("dt").all_inner_texts() == ["Made by", "Starts", "Latest", "1 hole"]
    page.screenshot(path=tmp_path / "datasets.png", full_page=True)

    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.screenshot(path=tmp_path / "datasets-phone.png", full_page=True)
    boxes[1].click()
    row = page.get_by_role("row").filter(has_text=str(days_ago(4)))
    row.get_by_text("HOLE").wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.screenshot(path=tmp_path / "dataset-phone.png", full_page=True)

    page.set_viewport_size({"width": 1280, "height": 720})
    run_id = gateway.cli_json("trigger", apps.names["load"], "--nominal-time", days_ago(3))["id"]
    row.get_by_text("DONE").wait_for()
    assert row.get_by_role("link").get_attribute("href") == f"/runs/{run_id}"
    page.screenshot(path=tmp_path / "dataset.png", full_page=True)
    apps.wait_for("report", days_ago(4))
