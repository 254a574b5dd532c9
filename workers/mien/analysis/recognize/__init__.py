"""From measurements to action units and emotion."""
