/* All images: which one a mapping or a kernel address means, and when each is read and freed. Collector only. */
#pragma once

#include "src/base/workers.h"
#include "symbols/space.h"

/* Where a sample landed. */
struct location {
	struct image *image;
	uint64_t offset;
};

/* Images for samples that lie in no mapping. */
enum stand_in {
	STAND_IN_UNKNOWN,
	STAND_IN_FOLDED, /* rare code whose samples were merged to save memory */
	STAND_IN_GUEST_USER,
	STAND_IN_GUEST_KERNEL,
	STAND_IN_HYPERVISOR,
	STAND_IN_COUNT
};

struct images;

/* Destroy the workers first. */
struct images *images_create(struct workers *workers);
void images_destroy(struct images *images);

struct location images_stand_in(const struct images *images, enum stand_in which);

/* `path` is as the kernel gives it, in a record or in /proc/PID/maps. Nothing is opened yet. */
struct mapping images_map(struct images *images, const struct mapped_range *range, const char *path, uint64_t since_ns);

/* These two start to read the image if this is its first sample. The task is one that has the mapping. */
struct location images_locate_user(struct images *images, struct mapping *mapping, uint64_t address, int32_t pid,
                                   int32_t tid);

/* For samples taken between the two times. */
struct location images_locate_kernel(struct images *images, uint64_t address, uint64_t first_ns, uint64_t last_ns);

/* Starts to read the kernel's names ahead of its first sample. */
void images_prepare_kernel(struct images *images);

/* Code that the kernel has generated or freed, from KSYMBOL records. */
void images_add_ksymbol(struct images *images, uint64_t start, uint64_t end, const char *name, bool is_bpf,
                        uint64_t time_ns);
void images_remove_ksymbol(struct images *images, uint64_t start, uint64_t end);

/* Whether every image that was asked for before this time has settled. */
bool images_settled(const struct images *images, uint64_t asked_before_ns);

/* Frees those not marked in_use, and clears the marks. */
void images_sweep(struct images *images);

size_t images_count(const struct images *images);
