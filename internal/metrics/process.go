package metrics

import (
	"os"
	"runtime"
	"strconv"
	"strings"
)

// ofProcess has the commonest metrics of Prometheus's own client, under their names.
func ofProcess() []*Metric {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return append(ofLinuxProcess(),
		Gauge("go_info", "Always 1.", "version").Add(1, runtime.Version()),
		Gauge("go_goroutines", "The goroutines that exist.").Add(float64(runtime.NumGoroutine())),
		Gauge("go_memstats_heap_alloc_bytes", "The heap's objects.").Add(float64(memory.HeapAlloc)),
		Gauge("go_memstats_sys_bytes", "The memory taken from the system.").Add(float64(memory.Sys)),
	)
}

// ofLinuxProcess returns nothing on a system without /proc.
func ofLinuxProcess() []*Metric {
	// The fields are numbered as in proc_pid_stat(5). The second is the program's name, in parentheses.
	const afterName, userTime, systemTime, residentPages, ticksPerSecond = 3, 14, 15, 24, 100
	stat, err := os.ReadFile("/proc/self/stat")
	fields := strings.Fields(string(stat)[strings.LastIndexByte(string(stat), ')')+1:])
	if err != nil || len(fields) <= residentPages-afterName {
		return nil
	}
	field := func(number int) float64 {
		value, _ := strconv.ParseFloat(fields[number-afterName], 64) // the kernel writes digits
		return value
	}
	open, _ := os.ReadDir("/proc/self/fd") // it is as readable as stat
	return []*Metric{
		Counter("process_cpu_seconds_total", "The processor time used.").
			Add((field(userTime) + field(systemTime)) / ticksPerSecond),
		Gauge("process_resident_memory_bytes", "The resident memory.").
			Add(field(residentPages) * float64(os.Getpagesize())),
		Gauge("process_open_fds", "The open file descriptors.").Add(float64(len(open))),
	}
}
