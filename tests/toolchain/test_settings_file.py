import pytest

from shadertrial.errors import InputError
from shadertrial.toolchain.settings import load_settings


def test_settings_in_utf16_are_refused_with_the_remedy(tmp_path):
    (tmp_path / "shadertrial.toml").write_text("timeout = 30\n", encoding="utf-16")
    with pytest.raises(InputError, match="must be UTF-8"):
        load_settings(tmp_path)
