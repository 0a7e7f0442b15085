/* A library that calls the program while it is being loaded, with the loader's lock held. */
void while_loading(void);

__attribute__((constructor)) static void start(void)
{
    while_loading();
}
