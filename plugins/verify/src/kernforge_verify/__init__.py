"""Plans and runs the checks that a change calls for."""
