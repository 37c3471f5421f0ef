// A stand-in for NVIDIA's driver. FAKE_CUDA is its CUDA version, FAKE_INIT the result of cuInit,
// and FAKE_CARDS the cards' capabilities, in two digits and a space each.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int capability(int device) { return atoi(getenv("FAKE_CARDS") + 3 * device); }

int cuInit(unsigned flags) { return atoi(getenv("FAKE_INIT")); }
int cuDriverGetVersion(int *version) { *version = atoi(getenv("FAKE_CUDA")); return 0; }
int cuDeviceGetCount(int *count) { *count = (strlen(getenv("FAKE_CARDS")) + 1) / 3; return 0; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return 0; }

int cuDeviceGetName(char *name, int length, int device) {
    snprintf(name, length, "Card %d", capability(device));
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    *value = attribute == 75 ? capability(device) / 10 : capability(device) % 10;
    return attribute != 75 && attribute != 76;
}
