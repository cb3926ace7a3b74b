"""What PCI identifiers say of a GPU, for `api-query`'s `GPUGeneration` and `FamilyPrefix`."""

_INTEL = 0x8086
_INTEL_GENERATIONS = {
    **dict.fromkeys((0x3E00, 0x5900, 0x8A00, 0x9B00), "Intel Gen7-10"),
    **dict.fromkeys(
        (0x0B00, 0x4600, 0x4C00, 0x4F00, 0x5600, 0x6400, 0x7D00, 0x9A00, 0xA700, 0xE200), "Intel Gen11-14/Xe"
    ),
}


def family_prefix(vendor_id: int, device_id: int) -> int:
    return device_id & 0xFF00 if vendor_id == _INTEL else 0


def gpu_generation(vendor_id: int, device_id: int) -> str:
    """Name a GPU's generation. Only Intel's are told apart, since only they have lit features."""
    if vendor_id != _INTEL:
        return "Unknown"
    return _INTEL_GENERATIONS.get(family_prefix(vendor_id, device_id), "Intel Unknown")
