"""Device creation on a driver that has only part of Vulkan, as MoltenVK does. No driver at hand is one."""

import ctypes
from types import SimpleNamespace

import pytest

from shadertrial.devices.vulkan import vk
from shadertrial.devices.vulkan.features import Features

Subset = vk.PhysicalDevicePortabilitySubsetFeaturesKHR


def subsets_in(chain):
    """Follow `pNext` as a driver does."""
    address = ctypes.addressof(chain)
    while address:
        link = Subset.from_address(address)
        if link.sType == Subset().sType:
            yield link
        address = ctypes.c_void_p.from_address(address + Subset.pNext.offset).value


def answer(physical, chain):
    for subset in subsets_in(chain):
        subset.mutableComparisonSamplers = True


@pytest.mark.parametrize("offered", [["VK_KHR_portability_subset"], []])
def test_the_portability_subset_is_enabled_with_the_features_that_it_has(offered):
    features = Features(SimpleNamespace(vkGetPhysicalDeviceFeatures2=answer), 0, (1, 2), offered, True)
    enabled = [(each.mutableComparisonSamplers, each.triangleFans) for each in subsets_in(features.chain)]
    assert (features.extensions, enabled) == (offered, [(True, False)] if offered else [])
