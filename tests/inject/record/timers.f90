! Times a launch with each of Fortran's clocks. The kernel is launch.c's.
program timers
  implicit none
  interface
    subroutine launch() bind(c)
    end subroutine
    subroutine finish() bind(c)
    end subroutine
  end interface
  real :: from, to
  integer(8) :: first, last

  call finish()
  call cpu_time(from)
  call launch()
  call cpu_time(to) ! misses
  call finish()
  call system_clock(first)
  call launch()
  call system_clock(last) ! misses
  print *, last - first
  call finish()
  call system_clock(first)
  call launch()
  call finish()
  call system_clock(last)
  print *, to - from, last - first
end program
