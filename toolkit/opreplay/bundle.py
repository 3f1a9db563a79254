"""Bundles, under their public name. The code is in `opreplay_replay.bundle`."""

from opreplay_replay.bundle import is_bundle, make_bundle, unpack_bundle

__all__ = ["is_bundle", "make_bundle", "unpack_bundle"]
