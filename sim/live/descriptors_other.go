//go:build !linux

package live

func reserveDescriptors(int) {}
