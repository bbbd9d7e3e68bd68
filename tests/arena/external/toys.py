"""Tiny referees of one game: each bot reads the seed and says a number, and the highest wins."""

import json
import subprocess
from contextlib import chdir, closing
from functools import partial

from matchyard.formats.peer_configs import read_referee
from matchyard.results import Fixture
from matchyard_arena.external.game import ExternalGame
from matchyard_arena.resolving import resolve_bot

from tests.arena.bots import write_files
from tests.support import need_program, run_matchyard

RULES = """
import subprocess

def ask(command, seed):
    done = subprocess.run(command.split(" "), input=f"{seed}\\n", capture_output=True, text=True)
    return int(done.stdout or -1), done.stderr
"""
BRUTALTESTER = """
import json, sys
from rules import ask

flags = dict(zip(sys.argv[1::2], sys.argv[2::2]))
seed = flags.get("-seed") or flags["-d"].removeprefix("seed=")
said = [ask(flags[flag], seed) for flag in sorted(flags) if flag.startswith("-p")]
with open(flags["-l"], "w") as log:
    json.dump({"errors": {str(seat): [None, stderr] for seat, (_, stderr) in enumerate(said)}}, log)
print("WARNING: a line to skip", *(score for score, _ in said), f"seed={seed}", sep="\\n")
"""
PSYLEAGUE = """
import json, sys
from rules import ask

scores = [ask(command, 0)[0] for command in sys.argv[1:]]
print(json.dumps({
    "ranks": [sum(other > own for other in scores) for own in scores],
    "errors": [int(score < 0) for score in scores],
    "test_data": {"size": 16},
    "player_data": [{"said": str(score)} for score in scores],
}))
"""
CGARENA = """
import json, sys
from rules import ask

scores = [ask(command, sys.argv[1])[0] for command in sys.argv[2:]]
print(json.dumps({
    "ranks": [sum(other > own for other in scores) for own in scores],
    "errors": [int(score < 0) for score in scores],
    "attributes": [
        {"name": "given", "value": sys.argv[1]}, {"name": "said", "player": 0, "value": scores[0]}
    ],
}))
"""
# The referee's side of the SDK's protocol. A static field shows whether a match starts afresh.
SDK_ENGINE = """
package com.codingame.gameengine.core;

import com.codingame.game.Referee;
import java.io.*;
import java.util.*;

public class RefereeMain {
    public static void start(InputStream in, PrintStream out) {
        Scanner scanner = new Scanner(in);
        List<String> opening = block(scanner);
        Properties parameters = new Properties();
        opening.stream().skip(1).map(line -> line.split("=")).forEach(kv -> parameters.put(kv[0], kv[1]));
        if (parameters.get("seed").equals("13")) throw new IllegalStateException("unlucky");
        if (parameters.get("seed").equals("14") || ClassLoader.getSystemResource("cards.txt") == null) {
            System.err.println("no cards");
            out.printf("[[FAIL] 1]%njava.lang.NullPointerException%n");
            return;
        }
        System.out.println("a game may print");
        StringBuilder scores = new StringBuilder();
        Object says = parameters.getOrDefault("says", parameters.get("seed"));
        int seats = Integer.parseInt(opening.get(0)), bonus = Referee.matchesBefore++;
        bonus += Integer.parseInt(parameters.getProperty("bonus", "0")) * Integer.getInteger("league.level");
        for (int seat = 0; seat < seats; seat++) {
            block(scanner);
            String view = "KEY_FRAME 0%n{'global': {}, 'frame': {'board': 'empty'}}";
            view = seat == 0 ? view : "INTERMEDIATE_FRAME 1%n";
            out.printf("[[VIEW] 2]%n" + view.replace("'", "\\"") + "%n");
            out.printf("[[MONITORING] 0]%n[[NEXT_PLAYER_INPUT] 1]%n%s%n", says);
            out.printf("[[NEXT_PLAYER_INFO] 3]%n%d%n1%n1000%n", seat);
            List<String> reply = block(scanner);
            int score = -1, line = parameters.containsKey("scores_time") ? 0 : 1;
            try {
                if (!reply.isEmpty()) score = Integer.parseInt(reply.get(line)) + bonus;
            } catch (NumberFormatException error) {
                out.printf("[[TOOLTIP] 2]%nnot a number%n%d%n", seat);
            }
            scores.append(seat + " " + score + "\\n");
        }
        out.printf("[[VIEW] 2]%nKEY_FRAME 2%n{\\"board\\": \\"full\\"}%n[[SUMMARY] 1]%n$0 has spoken%n");
        out.printf("[[SCORES] %d]%n%s", seats, scores);
        scanner.close();
    }

    static List<String> block(Scanner scanner) {
        List<String> lines = new ArrayList<>();
        for (int left = Integer.parseInt(scanner.nextLine().replaceAll("\\\\D", "")); left > 0; left--) {
            lines.add(scanner.nextLine());
        }
        return lines;
    }
}
"""
SDK_GAME = "package com.codingame.game; public class Referee { public static int matchesBefore; }"
# As much of the SDK's viewer as its host calls. It tells what it was given, and what it could reach.
SDK_VIEW = {
    "view/lib/pixi6.js": "var PIXI = 'loaded';",
    "view/config.js": "export const title = 'Highest';",
    "view/demo.js": "export const demo = 'https://avatars.invalid/';",
    "view/assets/logo.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>',
    "view/core/Drawer.js": """
        import { assets } from '../assets.js'
        import * as config from "../config.js"
        import { demo } from '../demo.js'
        export class Drawer {
          static requirements = { PIXI: 'PIXI6' }
          static playerColors = ['#ff0000', '#0000ff']
          init (canvas) {
            $(canvas).off('mousemove')
            this.logo = Object.assign(new Image(), { src: assets.images['logo.svg'] })
          }
          isReady () { return this.logo.naturalWidth > 0 }
          initFrames (frames, agents) { Object.assign(this, { frames, agents }) }
          async update (turn) {
            const reaches = async (act) => { try { await act(); return true } catch { return false } }
            const reached = [
              await reaches(() => parent.document.title), await reaches(() => document.cookie),
              await reaches(() => fetch('/api/v1/me', { mode: 'no-cors' }))
            ]
            const names = this.agents.map((agent) => agent.name)
            document.body.dataset.drawn = JSON.stringify(
              [config.title, PIXI, demo, names, this.frames[turn][1].includes('full'), reached]
            )
          }
        }
    """,
}


def furnish(folder):
    files = {
        "rules.py": RULES,
        "brutal.py": BRUTALTESTER,
        "psy.py": PSYLEAGUE,
        "arena.py": CGARENA,
        "low.sh": "echo 1",
        "high.sh": "echo '[TDATA] size = 16' >&2; echo '[PDATA] depth = 4' >&2; echo 2",
        "echo.sh": "read seed; echo $seed",
        "broken.sh": "exit 1",
    }
    for name, text in files.items():
        (folder / name).write_text(text + "\n")
    return folder


def build_sdk_game(folder):
    (folder / "RefereeMain.java").write_text(SDK_ENGINE)
    (folder / "Referee.java").write_text(SDK_GAME)
    subprocess.run(
        [need_program("javac"), "-d", "out", "RefereeMain.java", "Referee.java"], cwd=folder, check=True
    )
    write_files(folder / "out", {"cards.txt": "", **SDK_VIEW})
    subprocess.run([need_program("jar"), "cf", "game.jar", "-C", "out", "."], cwd=folder, check=True)


def play(folder, *arguments):
    done = run_matchyard("play", *arguments, "--json", "--jobs=1", cwd=folder)
    return [json.loads(line) for line in done.stdout.splitlines()]


def results_of(arena, folder, command, bots, seeds, config=None, **options):
    """As `play`, in this process, and with all of each result."""
    with chdir(folder):
        source = read_referee(command, config, options)
        game = ExternalGame.from_archive(arena, source.spec, source.archive)
        ready = [resolve_bot(bot, None, partial(game.prepare, arena)) for bot in bots]
    with closing(game.referee(arena)) as referee:
        return referee.play(ready, [Fixture(seed, tuple(range(len(bots)))) for seed in seeds])
