package magic

func pythonCommand() command {
	return command{"python", "Run Python beside your prompts.", []form{
		{doc: "Say whether Python is running.", run: func(x *call) error {
			if x.k.Python(x.c).Running() == nil {
				x.infof("Python has not started. A %%%%python cell starts it.")
			} else {
				x.infof("Python is running.")
			}
			return nil
		}},
		{doc: "Run the cell in this notebook's own ipykernel.", body: "Python", run: func(x *call) error {
			return x.k.Python(x.c).Run(x.ctx, x.body)
		}},
	}}
}
