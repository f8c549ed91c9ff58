from dasr.cli import main

main(prog_name="dasr")
