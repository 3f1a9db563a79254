from opreplay.cli import main

main()
