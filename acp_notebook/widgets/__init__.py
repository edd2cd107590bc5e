"""What the user can click: the live view of a turn, pickers and progress bars."""
