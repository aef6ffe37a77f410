from qe.data.storage import cache_folder


def test_sizes_are_shown_and_only_folders_that_we_made_are_cleared(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("QE_CACHE_DIR", str(tmp_path))
    (tmp_path / "corpora").mkdir()  # The user's own, which happens to have the name.
    files = [cache_folder(name) / "file" for name in ("trunk", "features/ab", "corpora")]
    for file in files:
        file.write_bytes(bytes(50_000))
    assert cli("cache").out.count("50.0kB") == 3
    cli("cache", "--clear", "trunk")
    assert [file.exists() for file in files] == [False, True, True]
    assert "didn't create" in cli("cache", "--clear").err
    assert [file.exists() for file in files] == [False, False, True]
