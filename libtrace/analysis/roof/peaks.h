/* The most that a device can compute and move in a second. */
#ifndef ANALYSIS_ROOF_PEAKS_H
#define ANALYSIS_ROOF_PEAKS_H

#include "trace/setting.h"

/* 0 is unknown. */
struct peaks {
	const char *name;      /* of the device's entry in the table, or NULL */
	int64_t flops[DTYPES]; /* of matrix work, without sparsity */
	int64_t bytes;
};

/* A user's own, which hold for every device and type. 0 is not given. */
struct given_peaks {
	int64_t flops;
	int64_t bytes;
};

int given_peaks_parse(struct given_peaks *given, double tflops, double gb_per_s,
		      struct error *error);
/* `device` may be NULL. */
struct peaks peaks_of(const struct hardware *device, struct given_peaks given);

#endif
