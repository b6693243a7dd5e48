"""What the compiler hands to a runtime, as plain data: profiles, layouts, programs, launches."""
