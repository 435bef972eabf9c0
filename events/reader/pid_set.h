/* A small set of pids that may seem to hold others too. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	PID_SET_WORDS = 16
};

struct pid_set {
	uint64_t words[PID_SET_WORDS];
};

static inline size_t pid_set_word(int32_t pid)
{
	return (uint32_t)pid / 64 % PID_SET_WORDS;
}

static inline uint64_t pid_set_bit(int32_t pid)
{
	return UINT64_C(1) << (uint32_t)pid % 64;
}

static inline void pid_set_add(struct pid_set *set, int32_t pid)
{
	set->words[pid_set_word(pid)] |= pid_set_bit(pid);
}
