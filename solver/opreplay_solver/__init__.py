"""From footprints to stand-ins. Nothing here sees a key or a plaintext."""
