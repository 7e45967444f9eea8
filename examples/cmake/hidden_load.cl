// The compiler cannot see that the inline assembly is a load, so it uses `value` without a wait.
kernel void hidden_load(global int *data) {
  int value;
  __asm__ volatile("global_load_dword %0, %1, off" : "=v"(value) : "v"(data));
  data[1] = value + 1;
}
