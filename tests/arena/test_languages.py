"""A bot in each of CodinGame's main languages, built and played in the sandbox."""

import pytest

from matchyard.errors import UnplayableBotError
from matchyard_arena.languages import load_languages
from matchyard_arena.recipes import choose_recipe

from tests.arena.bots import (
    JAVA,
    JAVASCRIPT,
    RUST,
    C,
    assert_flies_as_written,
    make_bot,
    play_one,
    write_files,
)

GO = """
package main

import "fmt"

func main() {
    var word string
    var number, y, bars int
    fmt.Scan(&word, &number, &number, &number, &number)
    for {
        fmt.Scan(&number, &y, &number, &number, &bars)
        for left := 4 * bars; left > 0; left-- {
            fmt.Scan(&word)
        }
        fmt.Println(map[bool]int{true: 1}[y < 400])
    }
}
"""
CSHARP = """
using System;
using System.Linq;

class Player {
    static void Main(string[] args) {
        Console.ReadLine();
        while (true) {
            int[] values = Console.ReadLine().Split(' ').Select(int.Parse).ToArray();
            for (int bar = 0; bar < values[4]; bar++) Console.ReadLine();
            Console.Error.WriteLine($"height {values[1]}");
            GC.Collect();
            Console.WriteLine(values[1] < 400 ? 1 : 0);
        }
    }
}
"""
KOTLIN = """
fun main() {
    readLine()
    while (true) {
        val values = readLine()!!.split(" ").map { it.toInt() }
        repeat(values[4]) { readLine() }
        println(if (values[1] < 400) 1 else 0)
    }
}
"""
AVX2 = '#pragma GCC optimize("O3")\n#pragma GCC target("avx2")\n#include <string>\nstd::string name;\n'
BOTS = {
    "go": {"bot.go": GO},
    "csharp": {"Player.cs": CSHARP},
    "kotlin": {"bot.kt": KOTLIN},
    "typescript": {"bot.ts": JAVASCRIPT.replace("let bar =", "let bar: number =")},
    "rust-crates": {"bot.rs": RUST.replace("< 400", "< 400 + (rand::random::<u8>() as i32) / 256")},
    "cpp": {"bot.cpp": AVX2 + C},
}


@pytest.mark.parametrize("language", BOTS)
def test_it_builds_and_plays(arena, tmp_path, language):
    if missing := load_languages()[language].missing():
        pytest.skip(f"needs {missing}")

    bot = make_bot(arena, tmp_path, BOTS[language])

    assert bot.language == language
    assert_flies_as_written(play_one(arena, bot))


@pytest.mark.parametrize(
    ("files", "main"),
    [
        ({"src/index.js": "const State = require('./State');", "src/State.js": JAVASCRIPT}, "src/index.js"),
        ({"build.sh": "dotnet build", "src/Player.cs": CSHARP}, "src/Player.cs"),
        ({"src/main/java/Player.java": JAVA, "src/test/java/Main.java": JAVA}, "src/main/java/Player.java"),
        ({"bot.rs": "mod rand { }\nuse std::time;\nfn main() { rand::x(time::Instant::now()) }"}, "bot.rs"),
    ],
)
def test_a_repository_starts_from_its_real_entry_point(tmp_path, files, main):
    recipe = choose_recipe(write_files(tmp_path, files))

    assert recipe.reason == main
    assert recipe.language != "rust-crates"


@pytest.mark.parametrize(
    "files",
    [
        {"merge.sh": "cat *.hs", "Bot.hs": "main = return ()"},
        {"build.sh": "ghc Bot.hs", "Bot.hs": "main = return ()"},
        {"a.js": "require('./input')", "b.js": "require('./input')", "input.js": JAVASCRIPT},
    ],
)
def test_where_the_entry_point_is_not_certain_it_is_asked_for(tmp_path, files):
    with pytest.raises(UnplayableBotError, match=r"matchyard\.toml"):
        choose_recipe(write_files(tmp_path, files))
