// Adds the modes with C code to switches.go.
package main

/*
static __attribute__((noinline)) void c_leaf(void) { for (volatile long i = 0; i < 100003; i++); }
static __attribute__((noinline, unused)) void c_middle(void) { c_leaf(); __asm__ volatile(""); }

// It uses the frame pointer's register for data, as most optimized C code does.
static __attribute__((noinline, unused, optimize("omit-frame-pointer"))) void c_clobbers(void)
{
#ifdef __x86_64__
	__asm__ volatile("mov $1, %%ebp" ::: "rbp");
#endif
	c_leaf();
	__asm__ volatile("");
}
*/
import "C"

//go:noinline
func cgo() { C.c_middle() }

//go:noinline
func clobbers() { C.c_clobbers() }

func init() {
	modes["cgo"] = cgo
	modes["clobbers"] = clobbers
}
