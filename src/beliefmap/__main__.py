from beliefmap.cli import main

main()
