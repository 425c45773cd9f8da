"""The templates are held to our own scanner."""

import pytest

from kernforge_driver_poc.kinds import KINDS


@pytest.mark.parametrize("kind", KINDS)
def test_scans_clean_until_a_check_is_removed(project, kind):
    project.plugins = ["driver-poc", "scan"]
    project.run("create-driver-poc", "Acme", "--type", kind)
    assert project.run("source-scan", "run", "Acme", "--json").json["findings"] == []
    stats = project.run("source-scan", "run", "Acme/driver", "--json").json["stats"]
    assert stats["functions_analyzed"] == stats["functions"] > 0

    source = project.root / "Acme/driver/driver.cpp"
    source.write_text(source.read_text().replace("InputLength < sizeof(POC_PING_REQUEST)", "false"))
    findings = project.run("source-scan", "run", "Acme/driver", "--json").json["findings"]
    # A port's buffers are probed only as far as the length that the caller gave.
    expected = "missing-probe" if kind == "minifilter" else "buffer-length"
    assert expected in {finding["class"] for finding in findings}
