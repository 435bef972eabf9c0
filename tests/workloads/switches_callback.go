// Adds the modes in which C calls Go to switches.go.
package main

/*
void backInGo(void);
void growInGo(void);
static __attribute__((noinline, unused)) void c_caller(void) { backInGo(); __asm__ volatile(""); }

static __attribute__((noinline, unused)) void c_busy(void) { for (volatile long i = 0; i < 100003; i++); }
static __attribute__((noinline, unused)) void c_after_move(void) { growInGo(); for (int i = 0; i < 20; i++) c_busy(); }

int usleep(unsigned);
static __attribute__((noinline, unused)) void c_rest(void) { usleep(2000); }
*/
import "C"

//export backInGo
func backInGo() { sixty() }

//export deepInGo
func deepInGo() { deep() }

//go:noinline
func callback() { C.c_caller() }

var moved, finished = make(chan bool), make(chan bool)

// The goroutine's stack moves, and a new goroutine can take the old one.
//
//export growInGo
func growInGo() {
	sink += wide(1)
	go decoy()
	<-moved
}

//go:noinline
func callC(isMover bool) {
	if isMover {
		C.c_after_move()
	} else {
		moved <- true
		C.c_rest()
	}
	finished <- true
}

//go:noinline
func mover() { callC(true) }

//go:noinline
func decoy() { callC(false) }

// Only main.mover leads to c_busy. main.decoy calls C at the same depth.
//
//go:noinline
func moves() {
	go mover()
	<-finished
	<-finished
}

func init() {
	modes["callback"] = callback
	modes["moves"] = moves
}
