"""Tiny real bots, and a short way to play them."""

import textwrap

import numpy as np
import onnx
import psutil
from onnx import TensorProto, helper, numpy_helper

from matchyard.games.registry import find_game
from matchyard.replays import decode_replay
from matchyard.results import Fixture

FLAPPY = find_game("flappy")
SOLO = FLAPPY.setup(seats=1)
DUEL = FLAPPY.setup(seats=2)
SEABED = find_game("seabed").setup()

# Each of these jumps whenever it is below 400, and so flies exactly as the others do.
PYTHON = """\
input()
while True:
    turn, y, speed, score, bars = map(int, input().split())
    for _ in range(bars):
        input()
    print(int(y < 400))
"""
SHELL = """\
read opening
while read turn y speed score bars; do
    while [ "$bars" -gt 0 ]; do read bar; bars=$((bars - 1)); done
    echo $((y < 400))
done
"""
C = """\
#include <stdio.h>
int main(void) {
    int y, bars;
    scanf("%*s %*d %*d %*d %*d");
    while (scanf("%*d %d %*d %*d %d", &y, &bars) == 2) {
        while (bars--) scanf("%*d %*d %*d %*s");
        printf("%d\\n", y < 400);
        fflush(stdout);
    }
}
"""
RUST = """\
fn main() {
    let mut lines = std::io::stdin().lines().skip(1);
    while let Some(Ok(line)) = lines.next() {
        let values: Vec<i32> = line.split(' ').map(|word| word.parse().unwrap()).collect();
        for _ in 0..values[4] { lines.next(); }
        println!("{}", (values[1] < 400) as i32);
    }
}
"""
JAVA = """\
public class Player {
    public static void main(String[] arguments) {
        java.util.Scanner in = new java.util.Scanner(System.in);
        in.nextLine();
        while (true) {
            String[] words = in.nextLine().split(" ");
            for (int bars = Integer.parseInt(words[4]); bars > 0; bars--) in.nextLine();
            System.out.println(Integer.parseInt(words[1]) < 400 ? 1 : 0);
        }
    }
}
"""
JAVASCRIPT = """\
readline();
while (true) {
    const [, y, , , bars] = readline().split(" ").map(Number);
    for (let bar = 0; bar < bars; bar++) readline();
    printErr("height", y);
    (y % 2 ? print : console.log)(y < 400 ? 1 : 0);
}
"""
POLICY = """\
class Policy:
    def act(self, views):
        return views["y"] < 400
"""


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        )
    return folder


def make_bot(arena, folder, files, setup=SOLO):
    """Prepare one file as a file, and several as a folder."""
    write_files(folder, files)
    return arena.resolve(str(folder / next(iter(files)) if len(files) == 1 else folder), setup)


def play_one(arena, *bots, setup=SOLO, seed=7):
    [result] = arena.referee(setup).play(bots, [Fixture(seed, tuple(range(len(bots))), keep_replay=True)])
    return result


def transcript(result, seat=0):
    return decode_replay(result.replay).seats[seat]


def assert_flies_as_written(result, seat=0):
    """The reference bots fall from 500 for two turns, and jump once they are under 400."""
    assert result.faults[seat] is None, (result.faults, transcript(result, seat).stderr)
    replies = "".join(transcript(result, seat).outputs).split()
    assert replies[:3] == ["0", "0", "1"]
    assert len(replies) > 10


def running_with(marker):
    return [
        process for process in psutil.process_iter(["cmdline"]) if marker in (process.info["cmdline"] or ())
    ]


def write_onnx(path, nodes, *, inputs=None, outputs=None, constants=None, metadata=None):
    """A Flappy Bird policy, from (operator, inputs, output, attributes) tuples."""

    def declare(shapes):
        return [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()
        ]

    graph = helper.make_graph(
        [
            helper.make_node(operator, sources, [output], **dict(*rest))
            for operator, sources, output, *rest in nodes
        ],
        "policy",
        declare(inputs or {"bird": ["batch", 4]}),
        declare(outputs or {"jump": ["batch", 2]}),
        [numpy_helper.from_array(np.asarray(value), name) for name, value in (constants or {}).items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return str(path)


def write_linear_onnx(path, seed):
    weights = np.random.default_rng(seed).normal(size=(4, 2)).astype(np.float32)
    return write_onnx(path, [("MatMul", ["bird", "weights"], "jump")], constants={"weights": weights})
