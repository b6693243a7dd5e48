"""From a kernel's IR and its arguments to draws: variants, verification, tuning and recordings."""
