"""Gathers a function and all that it needs of Matchyard's source into one module, without numba."""

import ast
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Final

OWN_PACKAGES: Final = "matchyard"


def bundle_source(module: str, *names: str) -> str:
    """Source that defines `names` as `module` does, with each definition after those that it uses."""
    gathered: dict[str, ast.stmt] = {}
    for name in names:
        _gather(module, name, gathered, set())
    return "\n".join(ast.unparse(ast.fix_missing_locations(node)) for node in gathered.values())


def _gather(module: str, name: str, gathered: dict[str, ast.stmt], visited: set[tuple[str, str]]) -> None:
    node = _top_level(module).get(name)
    if node is None or (module, name) in visited:
        return
    visited.add((module, name))
    if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith(OWN_PACKAGES):
        _gather(node.module, name, gathered, visited)
        return
    for used in ast.walk(node):
        if isinstance(used, ast.Name):
            _gather(module, used.id, gathered, visited)
    if ast.dump(gathered.setdefault(name, node)) != ast.dump(node):
        raise ValueError(f"{module}.{name} has the name of something else that the bundle needs.")


@cache
def _top_level(module: str) -> dict[str, ast.stmt]:
    """The statement that gives the module each of its names, less decorators and annotations."""
    spec = find_spec(module)
    assert spec
    assert spec.origin
    statements: dict[str, ast.stmt] = {}
    for node in _Plain().visit(ast.parse(Path(spec.origin).read_bytes())).body:
        match node:
            case ast.FunctionDef(name=name) | ast.Assign(targets=[ast.Name(id=name)]):
                statements[name] = node
            case ast.Import(names=aliases):
                statements |= {alias.asname or alias.name: ast.Import([alias]) for alias in aliases}
            case ast.ImportFrom(module=source, names=aliases):
                statements |= {alias.name: ast.ImportFrom(source, [alias], 0) for alias in aliases}
    return statements


class _Plain(ast.NodeTransformer):
    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.decorator_list = [one for one in node.decorator_list if ast.unparse(one) != "kernel"]
        node.returns = None
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return ast.Assign([node.target], node.value) if node.value else None
