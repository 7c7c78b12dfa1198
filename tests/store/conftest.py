import pytest

from rayflow.store.storage import open_storage
from rayflow.store.store import Store


@pytest.fixture
def database(database_url, tmp_path):
    database = Store.open(database_url, str(tmp_path / "storage")).database
    yield database
    database.close()


@pytest.fixture
def folder_storage(tmp_path):
    return open_storage(str(tmp_path / "störage 100%"))


@pytest.fixture(params=["folder", "s3"])
def storage(request, folder_storage):
    return (
        folder_storage
        if request.param == "folder"
        else open_storage(f"{request.getfixturevalue('s3_url')}/in")
    )
