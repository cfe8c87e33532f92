"""Which moves may start now, and what became of them: pure decisions that live/ carries out."""
