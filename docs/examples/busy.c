// SPDX-License-Identifier: MIT
/* How busy is the first card? Five readings, a second apart. */
#include <drmscope.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
	const struct drmscope_record *report;
	struct drmscope_device *card;
	struct drmscope *monitor;

	if (drmscope_open(NULL, &monitor) || drmscope_device_open(monitor, "0", &card))
		return 1;
	for (int i = 0; i < 5 && !drmscope_snapshot(monitor, &report); i++, sleep(1)) {
		const struct drmscope_value *busy =
			drmscope_device_read(card, report, DRMSCOPE_BUSY_PERCENT);

		if (busy->reason == DRMSCOPE_VALID)
			printf("%.1f %% by the %s\n", busy->real, busy->source);
		else
			printf("%s: %s\n", drmscope_reason_name(busy->reason), busy->detail);
	}
	drmscope_device_close(card);
	drmscope_close(monitor);
	return 0;
}
