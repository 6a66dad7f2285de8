package sim

type cut struct{}
