whywait_part(launch ww_report)
