from benchsite.cli import main

main(prog_name="benchsite")
