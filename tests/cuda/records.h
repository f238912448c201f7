/* SPDX-License-Identifier: GPL-2.0 */
/* The newest form of each record in the CUPTI whose headers are in use. */
#ifndef TESTS_CUDA_RECORDS_H
#define TESTS_CUDA_RECORDS_H

#include <cupti.h>

#if CUPTI_API_VERSION >= 130100
typedef CUpti_ActivityKernel11 kernel_record;
#else
typedef CUpti_ActivityKernel9 kernel_record;
#endif
typedef CUpti_ActivityMemcpy6 copy_record;
typedef CUpti_ActivityMemcpyPtoP4 peer_copy_record;
typedef CUpti_ActivityMemset4 fill_record;
typedef CUpti_ActivityMemory4 memory_record;
typedef CUpti_ActivityDevice5 device_record;

#endif
