// switches MODE SECONDS [FILE]: spends that much CPU time in one of the ways in which Go code gets off its plain stack.
// main.outer calls the function that is named after the mode. It first idles until FILE exists.
// It must build with Go 1.13.
package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"
)

var sink uint64 = 1

func square(x uint64) uint64 {
	return x * (x + 3) // the inner line
}

func spin(n int) {
	x := sink
	for i := 0; i < n; i++ {
		x = square(square(square(x)))
	}
	sink = x
}

//go:noinline
func sixty() { spin(60042) }

//go:noinline
func thirty() { spin(30021) }

//go:noinline
func ten() { spin(10007) }

//go:noinline
func split() {
	sixty()
	thirty()
	ten()
}

// It has no frame.
//
//go:noinline
func leaf(x uint64) uint64 { return square(square(square(square(x)))) }

// Much of its time is in its prologue and epilogue, and in copying an array.
//
//go:noinline
func brief(x uint64) uint64 {
	var words [24]uint64
	words[x%24] = leaf(x)
	return words[(x+1)%24] + words[x%24] + 1
}

//go:noinline
func tiny() {
	for i := 0; i < 100003; i++ {
		sink = brief(sink)
	}
}

//go:noinline
func vdso() {
	for i := 0; i < 10007; i++ {
		sink += uint64(time.Now().Nanosecond())
	}
}

//go:noinline
func descend(depth int, last func()) {
	if depth == 0 {
		last()
	} else {
		descend(depth-1, last)
	}
}

// These three have more frames than the kernel's chain.
//
//go:noinline
func deep() { descend(150, system) }

//go:noinline
func interrupted() { descend(150, signals) }

//go:noinline
func timed() { descend(150, vdso) }

var trace = make([]uintptr, 64)

// The runtime walks a stack on the thread's own.
//
//go:noinline
func system() {
	for i := 0; i < 1009; i++ {
		sink += uint64(runtime.Callers(0, trace))
	}
}

//go:noinline
func wide(x uint64) uint64 {
	var words [8000]uint64
	if x == 0 {
		words[sink%8000] = 1
		return words[(sink+1)%8000]
	}
	return x
}

//go:noinline
func deepen(depth int) uint64 {
	if depth == 0 {
		return wide(1)
	}
	return deepen(depth-1) + 1
}

//go:noinline
func sprout(done chan uint64) { done <- deepen(40) }

// Each goroutine starts with a small stack.
//
//go:noinline
func grows() {
	done := make(chan uint64)
	for i := 0; i < 503; i++ {
		go sprout(done)
		sink += <-done
	}
}

// The signal interrupts the thread as it returns from the system call.
//
//go:noinline
func raise(pid, tid int) {
	syscall.RawSyscall(syscall.SYS_TGKILL, uintptr(pid), uintptr(tid), uintptr(syscall.SIGURG))
}

//go:noinline
func signals() {
	pid, tid := syscall.Getpid(), syscall.Gettid()
	for i := 0; i < 503; i++ {
		raise(pid, tid)
	}
}

var nowhere *uint64

//go:noinline
func rescue() {
	recover()
	spin(10007)
}

// The deferred call runs on top of the fault.
//
//go:noinline
func faults() {
	defer rescue()
	sink = *nowhere
}

type node struct{ left, right *node }

var tree *node

//go:noinline
func plant(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{plant(depth - 1), plant(depth - 1)}
}

// The collector marks on the thread's stack.
//
//go:noinline
func collects() {
	if tree == nil {
		tree = plant(17)
	}
	runtime.GC()
}

//go:noinline
func yields() {
	for i := 0; i < 1009; i++ {
		runtime.Gosched()
	}
}

//go:noinline
func sleeps() {
	pause := syscall.NsecToTimespec(20e6)
	syscall.Nanosleep(&pause, nil)
}

var modes = map[string]func(){"split": split, "tiny": tiny, "vdso": vdso, "system": system, "grows": grows,
	"signals": signals, "faults": faults, "collects": collects, "yields": yields, "sleeps": sleeps, "deep": deep,
	"interrupted": interrupted, "timed": timed}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

//go:noinline
func outer(mode string, seconds float64) {
	for start := time.Now(); cpuSeconds() < seconds; {
		modes[mode]()
		if mode == "sleeps" && time.Since(start).Seconds() > seconds {
			break
		}
	}
}

// It takes enough CPU time to be sampled.
//
//go:noinline
func await(path string) {
	for syscall.Access(path, 0) != nil {
		spin(100003)
		time.Sleep(20 * time.Millisecond)
	}
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[2], 64)
	debug.SetGCPercent(-1)
	if os.Args[1] == "signals" || os.Args[1] == "interrupted" {
		runtime.LockOSThread()
	}
	if len(os.Args) > 3 {
		await(os.Args[3])
	}
	outer(os.Args[1], seconds+cpuSeconds())
}
