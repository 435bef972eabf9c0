// Adds the modes with C code to switches.go.
package main

/*
static __attribute__((noinline, unused)) void c_leaf(void) { for (volatile long i = 0; i < 100003; i++); }
static __attribute__((noinline, unused)) void c_middle(void) { c_leaf(); __asm__ volatile(""); }

void backInGo(void);
static __attribute__((noinline, unused)) void c_caller(void) { backInGo(); __asm__ volatile(""); }
*/
import "C"

//go:noinline
func cgo() { C.c_middle() }

//export backInGo
func backInGo() { sixty() }

//go:noinline
func callback() { C.c_caller() }

func init() {
	modes["cgo"] = cgo
	modes["callback"] = callback
}
