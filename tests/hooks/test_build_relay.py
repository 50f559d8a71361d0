import platform
import sys
import sysconfig

from hooks.build_relay import platform_tag


def test_a_mac_wheel_is_tagged_for_the_major_version_and_the_one_processor(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(platform, "mac_ver", lambda: ("14.5", ("", "", ""), "arm64"))
    monkeypatch.setattr(sysconfig, "get_platform", lambda: "macosx-14.5-universal2")
    assert platform_tag() == "macosx_14_0_arm64"
