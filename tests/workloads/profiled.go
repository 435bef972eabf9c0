// Writes Go's own profiles: cpu.pprof, in which spin is hottest, and heap.pprof, in which hoard holds most.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
)

var kept [][]byte

//go:noinline
func spin(turns int) (x uint64) {
	for i := 0; i < turns; i++ {
		x = x*x + 3
	}
	return x
}

//go:noinline
func hoard() {
	for i := 0; i < 20; i++ {
		kept = append(kept, make([]byte, 4<<20))
	}
}

func main() {
	cpu, _ := os.Create("cpu.pprof")
	pprof.StartCPUProfile(cpu)
	spin(400_000_000)
	pprof.StopCPUProfile()
	hoard()
	runtime.GC()
	heap, _ := os.Create("heap.pprof")
	pprof.WriteHeapProfile(heap)
}
