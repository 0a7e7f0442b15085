! Makes the driver calls that a CUDA Fortran compiler puts around a launch. Each statement under
! test calls a routine of the module `runtime`, which plays that compiler's library.
module runtime
  use iso_c_binding
  implicit none
  type(c_ptr) :: kernel
  integer(c_size_t) :: array
  integer(c_int64_t), target :: task(7) = 0, host(2048) = 0
  interface
    integer(c_int) function cuInit(flags) bind(c, name='cuInit')
      import
      integer(c_int), value :: flags
    end function
    integer(c_int) function create(context, flags, device) bind(c, name='cuCtxCreate_v2')
      import
      type(c_ptr) :: context
      integer(c_int), value :: flags, device
    end function
    integer(c_int) function load(code, image) bind(c, name='cuModuleLoadData')
      import
      type(c_ptr) :: code
      character(kind=c_char) :: image(*)
    end function
    integer(c_int) function find(kernel, code, name) bind(c, name='cuModuleGetFunction')
      import
      type(c_ptr) :: kernel
      type(c_ptr), value :: code
      character(kind=c_char) :: name(*)
    end function
    integer(c_int) function alloc(at, bytes) bind(c, name='cuMemAlloc_v2')
      import
      integer(c_size_t) :: at
      integer(c_size_t), value :: bytes
    end function
    integer(c_int) function release(at) bind(c, name='cuMemFree_v2')
      import
      integer(c_size_t), value :: at
    end function
    integer(c_int) function upload(to, from, bytes) bind(c, name='cuMemcpyHtoD_v2')
      import
      integer(c_size_t), value :: to, bytes
      integer(c_int64_t) :: from(*)
    end function
    integer(c_int) function copy(to, from, bytes) bind(c, name='cuMemcpyDtoD_v2')
      import
      integer(c_size_t), value :: to, from, bytes
    end function
    integer(c_int) function synchronize() bind(c, name='cuCtxSynchronize')
      import
    end function
    integer(c_int) function launch(f, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra) &
        bind(c, name='cuLaunchKernel')
      import
      type(c_ptr), value :: f, stream, extra
      integer(c_int), value :: gx, gy, gz, bx, by, bz, shared
      type(c_ptr) :: arguments(*)
    end function
  end interface
contains
  subroutine check(result)
    integer(c_int), value :: result
    if (result /= 0) error stop 'a call failed'
  end subroutine

  subroutine start()
    type(c_ptr) :: context, code
    call check(cuInit(0))
    call check(create(context, 0, 0))
    call check(load(code, '.version 8.0' // c_null_char))
    call check(find(kernel, code, '__steps_MOD_relax' // c_null_char))
    call check(alloc(array, c_sizeof(host)))
    call plain()
    call check(synchronize())
    task(1) = 100000000
  end subroutine

  subroutine plain()
    call check(launch(kernel, 1, 1, 1, 1, 1, 1, 0, c_null_ptr, [c_loc(task)], c_null_ptr))
  end subroutine

  subroutine with_descriptor()
    integer(c_size_t) :: descriptor
    call check(alloc(descriptor, 128_c_size_t))
    call check(upload(descriptor, host, 128_c_size_t))
    call plain()
    call check(release(descriptor))
  end subroutine

  subroutine with_section()
    integer(c_size_t) :: temporary
    call check(alloc(temporary, c_sizeof(host)))
    call check(copy(temporary, array, c_sizeof(host)))
    call plain()
    call check(copy(array, temporary, c_sizeof(host)))
    call check(release(temporary))
  end subroutine

  integer function on_device()
    on_device = upload(array, host, c_sizeof(host))
  end function
end module

module steps
  use runtime
  implicit none
contains
  subroutine advance()
    integer :: i, xdev
    do i = 1, 2
      call with_descriptor()  ! finds: free, a(*) or a(n)
    end do
    call with_section()  ! finds: free, non-contiguous section
    call plain()
    xdev = on_device()  ! finds: blocking-copy, Xdev = X
    call plain()
    call check(upload(array, host, c_sizeof(host)))  ! finds: blocking-copy, use the Async form
  end subroutine
end module

subroutine finish()
  use runtime
  use whywait
  call plain()
  call whywait_no_wait_begin()
  call whywait_may_wait_begin()
  call check(synchronize())
  call whywait_end()
  call check(synchronize())  ! finds: no-wait-violated
  call whywait_end()
  call check(synchronize())
end subroutine

program launches
  use steps
  call start()
  call advance()
  call finish()
end program
