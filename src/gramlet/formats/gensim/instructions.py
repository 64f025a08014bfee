"""A pickle as a graph of numbered nodes.

A pickle is a program for a small stack machine, which Python's `pickletools` documents. Here an
instruction to import, call or build only adds a node that says so. Nothing is hashed, copied or
visited twice, so time and memory follow the number of instructions, whatever these claim.
"""

import pickle
from typing import NamedTuple

import numpy as np

from gramlet.engine.arrays import Bytes, Flags, Ids, Ints, Ints2d, Number
from gramlet.engine.kernels import inline, kernel
from gramlet.formats.files import require

# The kinds of node. The first four have a value, and the next four a span of the file's bytes.
NONE, BOOL, INT, FLOAT, TEXT, BYTES, LONG, DIGITS = range(8)
# The rest have children. A dictionary's are keys and values in turn; a name's are its module and
# itself; and those of a call, or of a new instance, are a name, arguments and any items.
TUPLE, NAME, LIST, DICT, SET, CALL, INSTANCE = range(8, 15)

_UNKNOWN, _SKIP, _STOP, _MARK, _DROP, _VALUE, _SPAN, _LINE, _TWO_LINES = range(9)
_MAKE, _ADD, _BUILD, _REMEMBER, _RECALL = range(9, 14)
_TO_MARK = -1

# For each instruction: what it does, the kind of node that it makes, the bytes of its argument, and
# how many nodes it takes off the stack.
_MEANINGS = {
    "PROTO": (_SKIP, 0, 1, 0),
    "FRAME": (_SKIP, 0, 8, 0),
    "STOP": (_STOP, 0, 0, 1),
    "MARK": (_MARK, 0, 0, 0),
    "POP": (_DROP, 0, 0, 1),
    "POP_MARK": (_DROP, 0, 0, _TO_MARK),
    "NONE": (_VALUE, NONE, 0, 0),
    "NEWTRUE NEWFALSE": (_VALUE, BOOL, 0, 0),
    "BININT1": (_VALUE, INT, 1, 0),
    "BININT2": (_VALUE, INT, 2, 0),
    "BININT": (_VALUE, INT, 4, 0),
    "BINFLOAT": (_VALUE, FLOAT, 8, 0),
    "INT LONG": (_LINE, DIGITS, 0, 0),
    "LONG1": (_SPAN, LONG, 1, 0),
    "LONG4": (_SPAN, LONG, 4, 0),
    "SHORT_BINUNICODE SHORT_BINSTRING": (_SPAN, TEXT, 1, 0),
    "BINUNICODE BINSTRING": (_SPAN, TEXT, 4, 0),
    "BINUNICODE8": (_SPAN, TEXT, 8, 0),
    "SHORT_BINBYTES": (_SPAN, BYTES, 1, 0),
    "BINBYTES": (_SPAN, BYTES, 4, 0),
    "BINBYTES8 BYTEARRAY8": (_SPAN, BYTES, 8, 0),
    "EMPTY_TUPLE": (_MAKE, TUPLE, 0, 0),
    "TUPLE1": (_MAKE, TUPLE, 0, 1),
    "TUPLE2": (_MAKE, TUPLE, 0, 2),
    "TUPLE3": (_MAKE, TUPLE, 0, 3),
    "TUPLE": (_MAKE, TUPLE, 0, _TO_MARK),
    "EMPTY_LIST": (_MAKE, LIST, 0, 0),
    "EMPTY_DICT": (_MAKE, DICT, 0, 0),
    "EMPTY_SET": (_MAKE, SET, 0, 0),
    "FROZENSET": (_MAKE, SET, 0, _TO_MARK),
    "GLOBAL": (_TWO_LINES, NAME, 0, 2),
    "STACK_GLOBAL": (_MAKE, NAME, 0, 2),
    "REDUCE": (_MAKE, CALL, 0, 2),
    "NEWOBJ": (_MAKE, INSTANCE, 0, 2),
    "NEWOBJ_EX": (_MAKE, INSTANCE, 0, 3),
    "APPEND": (_ADD, 0, 0, 1),
    "SETITEM": (_ADD, 0, 0, 2),
    "APPENDS SETITEMS ADDITEMS": (_ADD, 0, 0, _TO_MARK),
    "BUILD": (_BUILD, 0, 0, 1),
    "MEMOIZE": (_REMEMBER, 0, 0, 0),
    "BINPUT": (_REMEMBER, 0, 1, 0),
    "LONG_BINPUT": (_REMEMBER, 0, 4, 0),
    "BINGET": (_RECALL, 0, 1, 0),
    "LONG_BINGET": (_RECALL, 0, 4, 0),
}
_TRUE = pickle.NEWTRUE[0]


class Nodes(NamedTuple):
    """Node 0 is None, and stands for whatever is absent."""

    kinds: Bytes
    starts: Ints  # A value, or where a span of bytes or of `children` starts.
    stops: Ints
    states: Ids  # What an object is to be filled with: usually a dictionary of its attributes.
    children: Ids


class _Machine(NamedTuple):
    stack: Ids
    marks: Ids
    memo: Ids
    parents: Ids  # with `members`, each child that was given to a node, in order
    members: Ids


def parse(data: Bytes) -> tuple[Nodes, int]:
    """Return the nodes of a pickle, and the one that it stands for."""
    meanings = np.zeros((256, 4), np.int64)
    for names, meaning in _MEANINGS.items():
        meanings[[getattr(pickle, name)[0] for name in names.split()]] = meaning
    room, end = _measure(data, meanings)
    require(end < len(data), f"it ends at byte {len(data):,}, in the middle of the model")
    require(0 < room < 2**31, f"byte {end:,} is no instruction that gensim writes")
    types = np.uint8, np.int64, np.int64, np.int32, np.int32
    nodes = Nodes._make(np.zeros(room, each) for each in types)
    machine = _Machine._make(np.zeros(room, np.int32) for _ in _Machine._fields)
    root, count, end = _run(data, meanings, nodes, machine)
    require(root, f"the instruction before byte {end:,} makes no sense there")
    return nodes._replace(kinds=nodes.kinds[:count]), root


@inline
def _argument(data: Bytes, at: Number, action: Number, width: Number) -> tuple[Number, Number]:
    """Return an instruction's number, and its end, which is the file's if it does not fit."""
    if at + width >= len(data):
        return np.int64(0), len(data)
    number, end = np.int64(0), at + width
    for place in range(width):
        number |= np.int64(data[np.uint64(at + place)]) << 8 * place
    if action == _SPAN:
        end = end + number if 0 <= number < len(data) - end else len(data)
    elif action in (_LINE, _TWO_LINES):
        for _ in range(1 + (action == _TWO_LINES)):
            number = end  # where the last line starts
            while end < len(data) and data[end] != 10:
                end += 1
            end = min(end + 1, len(data))
    return number, end


@kernel
def _measure(data: Bytes, meanings: Ints2d) -> tuple[int, int]:
    """Return a bound on the nodes, or 0 at an unknown instruction, and where reading stopped."""
    room, at = 2, 0
    while at < len(data):
        action = meanings[data[at], 0]
        if action in (_STOP, _UNKNOWN):
            return room * (action == _STOP), at
        room += 3 if action == _TWO_LINES else 1
        at = _argument(data, at + 1, action, meanings[data[at], 2])[1]
    return 0, at


@kernel
def _run(data: Bytes, meanings: Ints2d, nodes: Nodes, machine: _Machine) -> tuple[Number, int, int]:
    """Return the root, or 0 on a fault; the number of nodes; and where reading stopped."""
    kinds, starts, stops, states, _ = nodes
    stack, marks, memo, parents, members = machine
    count, height, marked, remembered, links, end = 1, 0, 0, 0, 0, 0
    while True:
        at, code = end + 1, data[end]
        action, kind = meanings[code, 0], meanings[code, 1]
        width, taken = meanings[code, 2], meanings[code, 3]
        number, end = _argument(data, at, action, width)
        if action == _TWO_LINES:  # They become two texts on the stack, as in later protocols.
            for start, stop in ((at, number - 1), (number, end - 1)):
                kinds[count], starts[count], stops[count], stack[height] = TEXT, start, stop, count
                count, height = count + 1, height + 1
        if taken == _TO_MARK:
            if not marked:
                return 0, 0, end
            marked -= 1
            taken = height - marks[marked]
        height -= taken
        changes_top = action in (_ADD, _BUILD, _REMEMBER)
        if height - changes_top < (marks[marked - 1] if marked else 0):
            return 0, 0, end
        node = np.int64(stack[height - 1]) if changes_top else count

        if action == _REMEMBER:  # Picklers number these in order, so the memo is large enough.
            number = number if width else remembered
            if number >= len(memo):
                return 0, 0, end
            remembered += memo[number] == 0
            memo[number] = node
        elif action == _RECALL:
            if number >= len(memo) or not memo[number]:
                return 0, 0, end
            stack[height], height = memo[number], height + 1
        elif action == _MARK:
            marks[marked], marked = height, marked + 1
        elif action == _STOP:
            _list_children(nodes, count, parents[:links], members)
            return np.int64(stack[height]), count, end
        elif changes_top and kinds[node] < (CALL if action == _BUILD else LIST):
            return 0, 0, end
        elif action == _BUILD:
            states[node] = stack[height]
        elif _VALUE <= action <= _ADD:
            for place in range(height, height + taken):
                parents[links], members[links], links = node, stack[place], links + 1
            stops[node] += taken
            if action == _VALUE:
                starts[node] = np.int32(number) if width == 4 else number + (code == _TRUE)
            elif action in (_SPAN, _LINE):
                starts[node], stops[node] = at + width, end
            if action != _ADD:
                kinds[node], stack[height], count, height = kind, node, count + 1, height + 1


@inline
def _list_children(nodes: Nodes, count: Number, parents: Ids, members: Ids) -> None:
    """Put each node's children side by side. So far, `stops` has held their number."""
    start = 0
    for node in range(count):
        if nodes.kinds[node] >= TUPLE:
            size = nodes.stops[node]
            nodes.starts[node] = nodes.stops[node] = start
            start += size
    for link in range(len(parents)):
        nodes.children[nodes.stops[parents[link]]] = members[link]
        nodes.stops[parents[link]] += 1


def reachable(nodes: Nodes, roots: list[int], barred: list[int]) -> Flags:
    """Return whether each node can be reached from `roots` without entering one that is barred."""
    seen, queue = np.zeros(len(nodes.kinds), np.bool_), np.empty(len(nodes.kinds), np.int32)
    firsts = list({*roots} - {*barred})
    seen[firsts + barred], queue[: len(firsts)] = True, firsts
    _spread(nodes, seen, queue, len(firsts))
    seen[barred] = False
    return seen


@kernel
def _spread(nodes: Nodes, seen: Flags, queue: Ids, waiting: int) -> None:
    while waiting:
        waiting -= 1
        node = queue[waiting]
        if nodes.kinds[node] >= TUPLE:
            for place in range(nodes.starts[node], nodes.stops[node] + 1):
                child = nodes.children[place] if place < nodes.stops[node] else nodes.states[node]
                if not seen[child]:
                    seen[child], queue[waiting], waiting = True, child, waiting + 1
