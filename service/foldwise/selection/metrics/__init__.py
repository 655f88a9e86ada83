"""How predictions are judged. A metric never knows which solver or shortcut made them."""
