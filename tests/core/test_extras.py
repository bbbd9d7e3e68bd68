import tomllib

from matchyard.extras import EXTRAS

from tests.support import ROOT


def test_messages_name_the_packages_of_each_extra():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]

    assert {name: packages for name, packages in declared.items() if name != "dev"} == EXTRAS
