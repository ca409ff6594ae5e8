from benchsite_collector.cli import main

main(prog_name="benchsite-collector")
