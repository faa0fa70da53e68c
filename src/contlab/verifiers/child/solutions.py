"""Find and run the program in a reply: amid prose, across blocks, or as the rest of a prompt."""

import ast
import builtins
import re
import sys
import types
from collections.abc import Iterator
from contextlib import suppress
from textwrap import dedent, indent

_DEFINITION = re.compile(r"^(?:async +)?(?:def|class) +(\w+)", re.MULTILINE)
_CODE_START = re.compile(
    r"^(?:(?:async )?def \w+ ?\(|class \w+ ?[:(]|import \w|from [\w.]+ import |@\w|\w+ = )",
    re.MULTILINE,
)
_UNINDENTED = re.compile(r"^(?![\s#)\]}]|(?:else|elif|except|finally)\b)", re.MULTILINE)
_MOST_CUTS = 50  # each parses the text again
_FILE = "solution.py"


class Block:
    """One block of code, and the global names that it defines and uses."""

    def __init__(self, source: str) -> None:
        self.source, self.tree = source, _parsed(source)
        self.defines = set(_DEFINITION.findall(source))
        self.body = self.tree.body if self.tree else []
        for statement in self.body:
            if isinstance(statement, ast.Assign | ast.AnnAssign):
                self.defines |= _names(statement, ast.Store) - vars(builtins).keys()
        self.uses = _names(self.tree, ast.Load) - _local(self.tree) if self.tree else set()


def _parsed(source: str) -> ast.Module | None:
    try:
        return ast.parse(source)
    except (SyntaxError, ValueError):
        return None


def _names(tree: ast.AST, context: type[ast.expr_context]) -> set[str]:
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, context)}


def _local(tree: ast.AST) -> set[str]:
    arguments = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    return arguments | _names(tree, ast.Store)


def blocks_in(reply: str, fenced: list[str], wanted: set[str]) -> list[Block]:
    """The reply if it is all code, else its fenced blocks, else the code amid its prose."""
    if (whole := Block(reply)).tree:
        return [whole]
    blocks = [block for each in fenced for block in _amid_prose(each)]
    if _define(blocks, wanted):
        return blocks
    bare = _amid_prose(dedent(reply).lstrip())  # a base model may begin with a space
    return bare if _define(bare, wanted) else blocks or [whole]


def completing(prompt: str, reply: str, fenced: list[str]) -> list[Block]:
    """The blocks that finish the function with which `prompt` ends, as its body or anew."""
    name = {_DEFINITION.findall(prompt)[-1]}
    if _has_body(joined := Block(prompt + reply), prompt):
        return [joined]
    if _has_body((continued := _amid_prose(prompt + reply))[0], prompt) and not fenced:
        return continued[:1] + [each for each in continued[1:] if not each.defines & name]
    if _define(blocks := blocks_in(reply, fenced, name), name):
        return blocks
    for text in (reply, *fenced) if reply[:1].isspace() else (*fenced, reply):
        readings = [_amid_prose(prompt + body) for body in _as_bodies(text)]
        if whole := [each for each in readings if _has_body(each[0], prompt)]:
            return max(whole, key=lambda each: each[0].source.count("\n"))
    return [joined]


def _as_bodies(text: str) -> Iterator[str]:
    yield text
    if not text.lstrip("\n")[:1].isspace():
        yield indent(text, "    ")
        yield "    " + text.lstrip("\n")  # a server may trim the start of a reply


def _has_body(block: Block, prompt: str) -> bool:
    """Whether a statement runs from the prompt on into the reply."""
    last = prompt.rstrip().count("\n") + 1
    return any(each.lineno <= last < (each.end_lineno or 0) for each in block.body)


def _define(blocks: list[Block], names: set[str]) -> bool:
    return any(block.defines & names for block in blocks)


def _amid_prose(text: str) -> list[Block]:
    """The stretches of `text` that parse, and the definitions that do not. Else all of it."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return list(map(Block, _stretches(text))) or [Block(text)]


def _stretches(text: str) -> Iterator[str]:
    while text:
        if (end := _parsed_length(text)) and text[:end].strip():
            yield text[:end]
        following = _CODE_START.search(text, end + 1)
        resumed = following.start() if following else len(text)
        if _DEFINITION.match(text, end):
            yield text[end:resumed]
        text = text[resumed:]


def _parsed_length(text: str) -> int:
    """Of the longest start of `text` that is whole top-level statements."""
    end = len(text)
    for _ in range(_MOST_CUTS):
        try:
            compile(text[:end], _FILE, "exec", dont_inherit=True)
        except (SyntaxError, ValueError) as error:
            lines = text[:end].split("\n")[: getattr(error, "lineno", None)]
            starts = _UNINDENTED.finditer(text, 0, min(end - 1, len("\n".join(lines))))
            end = max((each.start() for each in starts if each.start() < end - 1), default=0)
        else:
            return end
    return 0


def run(blocks: list[Block], wanted: set[str], prompt: str, runs_on: bool) -> types.ModuleType:
    """Run the blocks that hold the last definition of what the tests need, and of what that needs.

    So a helper is found in any block, a correction replaces its draft, and a block of usage or of
    the model's own tests gives only its imports. With `runs_on`, nothing after the solution in its
    own block can fail it either. `prompt` is run first, for its imports and helpers.
    """
    latest = {name: at for at, block in enumerate(blocks) for name in block.defines}
    main = max((latest[name] for name in wanted & latest.keys()), default=len(blocks) - 1)
    chosen, names = {main}, [*wanted, *blocks[main].uses]
    for name in names:
        if (at := latest.get(name, main)) not in chosen:
            chosen.add(at)
            names += blocks[at].uses
    module = sys.modules["solution"] = sys.modules["candidate"] = types.ModuleType("solution")
    with open(_FILE, "w", errors="replace") as file:  # noqa: PTH123  for a spawned process
        file.write("\n".join([prompt, *(blocks[at].source for at in sorted(chosen))]))
    _run_each(Block(prompt).body, module)
    for at, block in enumerate(blocks):
        if at not in chosen:
            _run_each([s for s in block.body if isinstance(s, ast.Import | ast.ImportFrom)], module)
    for at, block in ((at, blocks[at]) for at in sorted(chosen)):
        if block.tree is None:
            exec(compile(block.source, _FILE, "exec"), vars(module))
        elif at != main:
            _run_each(block.body, module)
        else:
            _run_each(list(_stranded_imports(block)), module)
            _run_main(block, wanted if runs_on else set(), module)
    return module


def _run_main(block: Block, wanted: set[str], module: types.ModuleType) -> None:
    """Past the last of `wanted`, errors are passed over, and the model's own tests are not run."""
    ends = [at + 1 for at, each in enumerate(block.body) if _binds(each) & wanted]
    end = max(ends, default=len(block.body))
    while end and _is_a_word(block.body[end - 1]):
        end -= 1
    exec(compile(ast.Module(block.body[:end], []), _FILE, "exec"), vars(module))
    own = {name for each in block.body for name in _binds(each) & wanted}
    _run_each([s for s in block.body[end:] if _binds(s) or not _names(s, ast.Load) & own], module)


def _stranded_imports(block: Block) -> Iterator[ast.stmt]:
    """Harnesses indent a reply's first line. An import there lands in the prompt's function."""
    functions = [each for each in block.body if isinstance(each, ast.FunctionDef)]
    latest = {each.name: each for each in functions}
    for replaced in (each for each in functions if latest[each.name] is not each):
        if isinstance(last := replaced.body[-1], ast.Import | ast.ImportFrom):
            yield last


def _binds(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {statement.name}
    return set()


def _is_a_word(statement: ast.stmt) -> bool:
    """Prose such as `Done` or `Note: simple` is Python too."""
    if isinstance(statement, ast.AnnAssign):
        return statement.value is None
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Name)


def _run_each(statements: list[ast.stmt], module: types.ModuleType) -> None:
    """A helper may share its block with a draft's example that fails."""
    future = [s for s in statements if getattr(s, "module", None) == "__future__"]
    for statement in statements:
        with suppress(Exception, SystemExit):
            exec(compile(ast.Module([*future, statement], []), _FILE, "exec"), vars(module))
