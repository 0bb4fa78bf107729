"""The declared interface: what notebooks may import, and how it is documented."""

import ast
import doctest
import importlib
import inspect

import nbformat
import pytest

from docs.site.build import public_modules
from wheatnb.locations import shipped

TOP = shipped("notebooks")
NOTEBOOKS = sorted(p.relative_to(TOP).as_posix() for p in TOP.rglob("*.ipynb") if ".ipynb_" not in str(p))


PUBLIC = public_modules()
LONGEST_LIST = 25


def exports(name):
    module = importlib.import_module(name)
    return {export: getattr(module, export) for export in getattr(module, "__all__", [])}


def imported(notebook):
    """Every (module, name) of wheatnb that a notebook imports, or reaches through an imported module."""
    cells = nbformat.read(TOP / notebook, 4).cells
    nodes = list(ast.walk(ast.parse("\n".join(cell.source for cell in cells if cell.cell_type == "code"))))
    names, modules = [], {}
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [(alias.name, "") for alias in node.names if alias.name.startswith("wheatnb.")]
        elif isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "wheatnb":
            for alias in node.names:
                if f"{node.module}.{alias.name}" in PUBLIC:
                    modules[alias.asname or alias.name] = f"{node.module}.{alias.name}"
                elif alias.name != "__version__":
                    names.append((node.module, alias.name))
    reached = [node for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)]
    return names + [(modules[node.value.id], node.attr) for node in reached if node.value.id in modules]


@pytest.mark.parametrize("notebook", NOTEBOOKS)
def test_a_notebook_imports_only_what_is_exported(notebook):
    names = imported(notebook)
    assert names
    assert [f"{m}.{name}" for m, name in names if m not in PUBLIC or name not in exports(m)] == []


@pytest.mark.parametrize("module", PUBLIC)
def test_exports_are_few_and_documented(module):
    assert 0 < len(exports(module)) <= LONGEST_LIST
    lacking = []
    for name, export in exports(module).items():
        if inspect.isfunction(function := inspect.unwrap(export)):
            signature, text = inspect.signature(function), inspect.getdoc(function) or ""
            if signature.parameters and "Parameters\n---" not in text:
                lacking.append(f"{name}: Parameters")
            gives = signature.return_annotation not in (None, "None")
            if gives and "Returns\n---" not in text and "Yields\n---" not in text:
                lacking.append(f"{name}: Returns")
    assert lacking == []


def examples(module):
    for name, export in exports(module).items():
        if inspect.isfunction(export) or inspect.isclass(export):
            names = {name: export, **vars(inspect.getmodule(export))}
            test = doctest.DocTestParser().get_doctest(export.__doc__ or "", names, name, module, 0)
            if test.examples:
                yield test


@pytest.mark.parametrize("module", PUBLIC)
def test_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert [test.name for test in examples(module) if runner.run(test).failed] == []


def test_the_main_functions_have_examples():
    assert len({test.docstring for module in PUBLIC for test in examples(module)}) >= 20
