"""Small folders and archives for the tests of local sources."""

from zipfile import ZIP_DEFLATED, ZipFile


def write(folder, files):
    """`files` maps names to texts, or lists the names of empty files."""
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(files[name] if isinstance(files, dict) else "", encoding="utf-8")
    return folder


def zipped(path, files):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name in files:
            archive.writestr(name, files[name] if isinstance(files, dict) else "")
    return path


def found(source, keyword, query=None):
    return [hit.file for hit in source.search(keyword, query or keyword).hits]


def queries(source, keyword):
    return [candidate.query for each in source.query_sources() for candidate in each.candidates(keyword, [])]
