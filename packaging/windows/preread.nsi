; A per-user installer: it asks for no administrator. build.py defines VERSION, ROOT and TARGET.
Target amd64-unicode
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor zlib
Name "Preread"
OutFile "${TARGET}"
InstallDir "$LOCALAPPDATA\Programs\Preread"

!include MUI2.nsh
!include LogicLib.nsh
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Preread"
!define ARGUMENTS "-I -m preread.cli.launcher"
!define MUI_ICON "preread.ico"
!define MUI_UNICON "preread.ico"
!define MUI_COMPONENTSPAGE_NODESC
!define MUI_FINISHPAGE_RUN "$INSTDIR\python\pythonw.exe"
!define MUI_FINISHPAGE_RUN_PARAMETERS "${ARGUMENTS}"
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_COMPONENTS
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; Only what the installer made: a silent install can be pointed at any folder.
!macro RemoveProgram
    ${If} ${FileExists} "$INSTDIR\preread.cmd"
        ${Do}
            Delete "$INSTDIR\python\python311.dll"
            ${IfNot} ${FileExists} "$INSTDIR\python\python311.dll"
                ${Break}
            ${EndIf}
            MessageBox MB_RETRYCANCEL "Preread is running. Close it, then choose Retry." /SD IDCANCEL IDRETRY +2
            Abort
        ${Loop}
        RMDir /r "$INSTDIR\python"
        RMDir /r "$INSTDIR\licences"
    ${EndIf}
!macroend

Section
    !insertmacro RemoveProgram
    SetOutPath "$INSTDIR"
    File /r "${ROOT}/*"
    WriteUninstaller "$INSTDIR\uninstall.exe"
    CreateShortcut "$SMPROGRAMS\Preread.lnk" "$INSTDIR\python\pythonw.exe" "${ARGUMENTS}" "$INSTDIR\preread.ico"

    ; "Open with", without becoming the default.
    WriteRegStr HKCU "Software\Classes\Preread.Document\shell\open\command" "" '"$INSTDIR\python\pythonw.exe" ${ARGUMENTS} "%1"'
    WriteRegStr HKCU "Software\Classes\Preread.Document\DefaultIcon" "" "$INSTDIR\preread.ico"
    WriteRegStr HKCU "Software\Classes\Preread.Document\Application" "ApplicationName" "Preread"
    WriteRegStr HKCU "Software\Classes\Preread.Document\Application" "ApplicationIcon" "$INSTDIR\preread.ico"
    WriteRegStr HKCU "Software\Classes\.pdf\OpenWithProgids" "Preread.Document" ""

    WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayName" "Preread"
    WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayVersion" "${VERSION}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" "DisplayIcon" "$INSTDIR\preread.ico"
    WriteRegStr HKCU "${UNINSTALL_KEY}" "UninstallString" '"$INSTDIR\uninstall.exe"'
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" "NoModify" 1
    WriteRegDWORD HKCU "${UNINSTALL_KEY}" "NoRepair" 1
SectionEnd

Section "un.Preread and its engine"
    SectionIn RO
    !insertmacro RemoveProgram
    Delete "$INSTDIR\preread.cmd"
    Delete "$INSTDIR\preread.ico"
    Delete "$INSTDIR\uv.exe"
    Delete "$INSTDIR\uninstall.exe"
    RMDir "$INSTDIR"
    RMDir /r "$LOCALAPPDATA\preread\engines"
    Delete "$SMPROGRAMS\Preread.lnk"
    DeleteRegValue HKCU "Software\Classes\.pdf\OpenWithProgids" "Preread.Document"
    DeleteRegKey HKCU "Software\Classes\Preread.Document"
    DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd

Section /o "un.My library of documents and chats"
    RMDir /r "$LOCALAPPDATA\preread"
SectionEnd
