def test_only_liveness_needs_no_token(gateway):
    with gateway.client() as anyone:
        assert anyone.get("/healthz").json() == {"status": "ok"}
        assert anyone.get("/nothing").json()["error"]["code"] == "not_found"
