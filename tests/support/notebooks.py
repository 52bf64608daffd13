"""Notebook files, and running them with nbclient."""

import nbclient
import nbformat
from nbformat import NotebookNode

from tests.support import PATIENCE

KERNELSPECS = {
    "mofa": {"name": "mofa", "display_name": "MoFA", "language": "mofa"},
    "python3": {"name": "python3", "display_name": "Python 3", "language": "python"},
}


def new_notebook(*sources: str, kernel="mofa") -> NotebookNode:
    cells = [nbformat.v4.new_code_cell(source) for source in sources]
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": KERNELSPECS[kernel]})


def read(path) -> NotebookNode:
    return nbformat.read(path, as_version=4)


def execute(notebook: NotebookNode, **options) -> NotebookNode:
    """Runs a copy of the notebook on a new kernel, and checks that it could be saved."""
    executed = nbclient.NotebookClient(nbformat.from_dict(notebook), timeout=PATIENCE, **options).execute()
    nbformat.validate(executed)
    return executed


def shown(notebook: NotebookNode, mime_type: str) -> list:
    """The outputs of one type. Replies are text/markdown."""
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", ()))
    return [output.data[mime_type] for output in outputs if mime_type in output.get("data", ())]
