// Command mofa is the Jupyter kernel, the REPL and the command line of MoFA.
package main

import "mofa/app"

func main() { app.Main() }
